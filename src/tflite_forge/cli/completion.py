"""Tab completion of commands, options, and the values that forge knows, such as profiles."""

from collections.abc import Iterable, Sequence

from invoke.collection import Collection

from tflite_forge.base.errors import ForgeError, InputError, did_you_mean

# Each script calls the program by the name that was typed, so ./forge need not be on PATH.
_BASH = """\
_tflite_forge() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done \\
    < <("${COMP_WORDS[0]}" --complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _tflite_forge tflite-forge forge ./forge"""
_ZSH = """\
_tflite_forge() {
  local -a found
  found=(${(f)"$("${words[1]}" --complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -- $found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _tflite_forge tflite-forge forge"""
_FISH = """\
function __tflite_forge
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l found ($words[1] --complete -- $words[2..-1] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c tflite-forge -c forge -f -a '(__tflite_forge)'"""
_SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}


def script(shell: str) -> str:
    if shell not in _SCRIPTS:
        raise InputError(f"There is no completion for {shell!r}. {did_you_mean(shell, _SCRIPTS)}")
    return _SCRIPTS[shell]


def candidates(tasks: Collection, words: Sequence[str]) -> list[str]:
    """Completes the last of `words`. If there is no candidate, the shell completes a file name."""
    *before, current = words or [""]
    # bash splits --profile=rpi3 into three words.
    current, before = "" if current == "=" else current, [it for it in before if it != "="]
    name = next((word for word in before if word in tasks.task_names), None)
    choices: Iterable[str]
    if name is None:
        core = ("--help", "--list", "--version", "--print-completion-script")
        choices = core if current.startswith("-") else tasks.task_names
        choices = _SCRIPTS if before[-1:] == ["--print-completion-script"] else choices
    else:
        options = {it.flag: it for it in tasks[name].options}
        takes_value = before[-1] in options and options[before[-1]].takes_value
        choices = _values(before[-1]) if takes_value else (*options, "--help")
    return sorted(choice for choice in choices if choice.startswith(current))


def _values(option: str) -> Iterable[str]:
    from tflite_forge.config.catalog import Catalog, find_project
    from tflite_forge.config.matrix import load_matrix
    from tflite_forge.config.platforms import Board, System
    from tflite_forge.config.profile import Profile
    from tflite_forge.device.inventory import load_inventory
    from tflite_forge.engine.select import ENGINES

    catalog = Catalog(find_project())
    try:
        match option:
            case "--profile" | "--extends" | "--old" | "--new":
                return catalog.names(Profile)
            case "--board" | "--system":
                return catalog.names(Board if option == "--board" else System)
            case "--engine":
                return ENGINES
            case "--device":
                return {"qemu", "local", *load_inventory(catalog.project)}
            case "--select":
                return [cell.name for cell in load_matrix(catalog).cells]
    except ForgeError:  # The command itself reports a broken file.
        pass
    return ()
