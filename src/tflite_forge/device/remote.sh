# Runs on an ssh or adb device for as long as a session lasts. It holds the device's lock, and
# cleans up when forge sends `end`, disconnects, or stops sending heartbeats.
#
# Arguments: a token for replies, the parent folder or "", the session's folder, and the seconds
# to wait for a heartbeat. The script is sent as one line, so each statement ends with a semicolon.
token=$1; parent=$2; run=$3; silence=$4;
trap "" HUP PIPE;
if [ -z "$parent" ]; then
  if [ -d /data/local/tmp ]; then parent=/data/local/tmp; else parent=${HOME:-/tmp}/.cache; fi;
fi;
mkdir -p "$parent/tflite-forge/store" && cd "$parent/tflite-forge" || exit;

# The lock is a link to its holder's process id. After a reboot, another process may have the id.
while :; do
  if ! holder=$(readlink lock); then
    ln -s $$ lock && break;
    [ -L lock ] || exit;
  elif [ "$holder" != $$ ] && [ "/proc/$holder/cwd" -ef . ]; then
    echo "$token waiting" || exit;
    sleep 1;
  elif [ "$(readlink lock)" = "$holder" ]; then
    rm lock || exit;
  fi;
done;
rm -rf run-*;
find store -type f -mtime +14 -exec rm -f {} + 2>/dev/null;
mkdir -m 700 "$run" || { rm -f lock; exit; };

exec 3<&0;
echo "$token ready $PWD";
# Each heartbeat is answered, since adb itself does not notice a pulled cable.
while read -r word <&3 && [ "$word" != end ]; do true >"$run/.beat"; echo; done & reader=$!;
(cd "$run" && while sleep "$silence" && rm .beat; do :; done; kill $reader) >/dev/null 2>&1 &
wait $reader;

# Any process whose working directory is the session's folder was started by the session.
mv "$run" "$run.over";
for process in /proc/[0-9]*; do
  [ "$process/cwd" -ef "$run.over" ] && kill -9 "${process#/proc/}";
done;
rm -rf "$run.over";
[ "$(readlink lock)" = $$ ] && rm -f lock;
