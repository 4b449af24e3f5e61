format: 1
description: Downloads and archives
signatures:
  download-checksum:
    text: [" but wanted "]
    pattern: Checksum was (?P<got>\S+) but wanted (?P<wanted>[\w+/=.-]+)
    cause: >-
      A download has the checksum {got}, not the pinned {wanted}. The host repacked the archive,
      or a proxy answered in its place.
    fix: Supply the original archive from a mirror. Change the pin only after comparing contents.
    environment: true
  download-certificate:
    text:
      - PKIX path building failed
      - "SSL certificate problem: "
      - server certificate verification failed
      - certificate verify failed
      - trustAnchors parameter must be non-empty
    cause: The server's certificate is not trusted, as happens behind a proxy that inspects TLS.
    fix: Add the proxy's certificate to the trust store (Java has its own), or use a mirror.
    fix_for:
      forge: Add the proxy's authority to the trust store or to SSL_CERT_FILE, or use a mirror.
    environment: true
  download-gone:
    text:
      - GET returned 404 Not
      - GET returned 403 Forbidden
      - GET returned 410 Gone
      - HTTP error 404 while getting
      - HTTP Error 404
      - HTTP Error 403
      - 'ERROR 404: Not Found'
      - 'ERROR 403: Forbidden'
      - 404 Client Error
      - 'The requested URL returned error: 40'
      - '''http error'', 404'
      - 'HTTP Error 410'
    cause: The server does not have the file or refuses it. It was removed, or the address is wrong.
    fix: >-
      Supply it from a mirror or a local folder, with the same checksum. What DeepSpeech took from
      TaskCluster has expired; its releases hold native_client and the wheels.
    environment: true
  download-unreachable:
    text:
      - "Unknown host: "
      - java.net.UnknownHostException
      - "Could not resolve host: "
      - Temporary failure in name resolution
      - Temporary failure resolving '
      - 'nodename nor servname provided'
      - 'Name or service not known'
      - 'getaddrinfo failed'
      - 'getaddrinfo ENOTFOUND'
      - 'getaddrinfo EAI_AGAIN'
      - 'unable to resolve host address'
      - 'No address associated with hostname'
    pattern: '^(?!ssh: )'
    cause: A host name does not resolve. This machine or container cannot reach it, or the host is gone.
    fix: Check the network, or set HTTPS_PROXY or a mirror.
    fix_for:
      forge: Set HTTPS_PROXY or a mirror, or `fetch` where there is a network and build --offline.
    environment: true
  download-failed:
    text:
      - Error downloading [
      - All mirrors are down
      - 'fatal: unable to access '''
      - 'fatal: early EOF'
      - 'E: Failed to fetch '
      - Each download failed!
      - 'Failed to clone repository: '
      - 'error: downloading '
      - Connection timed out (Connection timed out)
      - Read timed out
      - ReadTimeoutError
      - 'curl: (7) '
      - 'curl: (28) '
      - 'curl: (56) '
      - 'curl: (35) '
      - 'RPC failed; '
      - java.net.ConnectException
      - java.net.SocketTimeoutException
      - Failed to establish a new connection
      - '[!] Error installing TensorFlowLite'
      - Could not GET '
      - Could not HEAD '
      - 'curl: (18)'
      - 'curl: (6)'
      - 'curl: (92)'
      - 'curl: (52)'
      - <urlopen error
      - Connection reset by peer
      - Could not download Bazel
      - could not download Bazel
      - Failed to connect to
      - Unable to establish SSL connection
      - 'fetch-pack: unexpected disconnect'
      - Premature EOF
      - Received status code 5
      - cannot open git-upload-pack
      - '*** Something went wrong with the'
      - Fetcher failure for URL
      - Bitbake Fetcher Error
    pattern: ^(?!.*(?:Connection reset by peer|Failed to connect to|went wrong with))|(?i:download|curl|pip|fetch|http| port \d)
    cause: A download failed or was cut off.
    fix: Run it again. If it fails each time, supply the file from a mirror or a local folder.
    environment: true
    general: true
  archive-damaged:
    text:
      - 'Error extracting '
      - 'gzip: stdin: unexpected end of file'
      - Unexpected EOF in archive
      - not in gzip format
      - End-of-central-directory signature not found
      - This does not look like a tar archive
      - 'tar: Unrecognized archive format'
      - zip END header not found
      - error in opening zip file
      - 'Error opening archive:'
      - Problem with archive_read_open_file
      - 'BadZipFile: '
    cause: An archive could not be unpacked; it is incomplete or is not what its name says.
    fix: Delete the copy that the line names, and fetch it again.
    environment: true
    general: true
  download-script-checksum:
    text: 'Checksum error for '
    cause: A download does not have the pinned checksum. The host repacked it, or it was cut short.
    fix: Delete the downloads folder and try again; if it fails again, use a release with a newer pin.
    environment: true
  download-script:
    text: 'Usage: download_and_extract URL DIR'
    cause: download_dependencies.sh found no address for a dependency in workspace.bzl, because its pattern is out of date.
    fix: Use a later release, or set EIGEN_URL in the script to the address in workspace.bzl.
  index-unreachable:
    text: [Could not find a version that satisfies, No matching distribution found for]
    above: total=0\b.*connection broken by|connection broken by '(?:NewConnection|NameResolution|SSL|Proxy)|problem confirming the ssl certificate|ssl module in Python is not available
    pattern: '^(?!.*from versions: \d)'
    cause: pip could not reach its index, so it saw no releases at all.
    fix: Correct the network, proxy or TLS fault that the warnings above name.
    environment: true
  lfs-pointer:
    text: first non-empty line was "version https://git-lfs
    cause: The language model is only a Git LFS pointer. The checkout was made without Git LFS, or from a zip file.
    fix: Install Git LFS, and run `git lfs install` and `git lfs pull` in a clone.
  lfs-download:
    text: [smudge filter lfs failed, is over its data quota, exceeded its LFS budget, "'lfs' is not a git command", 'git-lfs: command not found', 'git-lfs: not found']
    cause: Git LFS could not fetch the large files. It is not installed, or the server refuses them.
    fix: Install it, or clone with GIT_LFS_SKIP_SMUDGE=1 and take the models from a release.
    environment: true
