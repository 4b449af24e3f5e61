format: 1
debian_mirror: http://mirror.invalid/debian
debian_mirrors: {bullseye: "http://archive.invalid/debian"}
conda_mirror: https://mirror.invalid/conda-forge
url_mirrors: {"https://example.invalid/": "https://mirror.invalid/example/"}
archives: [/srv/archives]
stall_seconds: 10
jobs: 3
remote_jobs: 16
cache_limit: 20000000000
remote_cache: grpcs://cache.invalid
remote_cache_read_only: true
remote_executor: grpcs://cache.invalid
remote_header: Authorization=Bearer none
