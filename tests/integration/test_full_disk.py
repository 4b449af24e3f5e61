"""On a full disk, `init` and `lock` name the folder that they could not write to."""

import subprocess

from support.cli import PROGRAM, run_forge

from tflite_forge.project.init import start_project

# Mounts a full file system over $0, holding copies of the files that were there.
_FILL = """
cp -a "$0" "$0.copy"
mount -t tmpfs -o size=64k none "$0"
cp -r "$0.copy/." "$0"
cat /dev/zero >"$0/filler" 2>/dev/null || true
"$@"
"""


def error_when_full(folder, *arguments, cwd):
    folder.mkdir(exist_ok=True)
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", _FILL, folder]
    done = subprocess.run([*command, *PROGRAM, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "artifacts" not in done.stderr and "FORGE_CACHE" not in done.stderr
    return done.stderr


def test_init_names_the_new_project(tmp_path):
    new = tmp_path / "new"
    error = error_when_full(new, "init", "--folder", new, "--ci", "none", cwd=tmp_path)
    assert f"{new}/configs/profiles: No space left" in error


def test_init_names_the_project_when_only_its_gitignore_is_missing(tmp_path):
    start_project(old := tmp_path / "old", "my-board", "rpi3")
    (old / ".gitignore").unlink()
    arguments = ("init", "--folder", old, "--ci", "none")
    assert f"{old}: No space left" in error_when_full(old, *arguments, cwd=tmp_path)
    run_forge(*arguments, cwd=tmp_path, expect=0)


def test_lock_names_the_folder_of_locks(tiny):
    tiny.run("lock", "--profile", "tiny", expect=0)
    locks = tiny.folder / "locks"
    error = error_when_full(locks, "lock", "--profile", "tiny", cwd=tiny.folder)
    assert f"{locks}: No space left" in error
