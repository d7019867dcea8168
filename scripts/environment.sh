# Sourced by run and test. `prepare FOLDER PIP_ARGUMENT...` leaves a ready interpreter in $python.
# FOLDER is made in the checkout, or in LAYERLOOM_ENVIRONMENTS.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

prepare() {
  local folder="${LAYERLOOM_ENVIRONMENTS:-$root}/$1" base stamp
  shift
  if ! find_interpreter "$folder"; then
    base=$(base_python)
    "$base" -m venv "$folder" || {
      rm -rf "$folder"
      echo "Python could not make an environment. On Debian or Ubuntu, install python3-venv." >&2
      exit 1
    }
    find_interpreter "$folder"
  fi
  stamp="$root $* $(cksum <"$root/pyproject.toml")"
  if [ "$(cat "$folder/installed" 2>/dev/null)" != "$stamp" ]; then
    echo "Installing into $folder. The first time takes a few minutes." >&2
    (cd "$root" && "$python" -m pip install --quiet "$@" >&2)
    echo "$stamp" >"$folder/installed"
  fi
}

# As root it installs what Qt lacks. For anyone else, Layerloom names the packages when it starts.
install_qt_libraries() {
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 0
  local missing
  missing=$("$python" -m layerloom.workflows.system_libraries)
  if [ -n "$missing" ]; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >&2
  fi
}

find_interpreter() {
  for python in "$1/bin/python" "$1/Scripts/python.exe"; do
    [ -x "$python" ] && return 0
  done
  return 1
}

base_python() {
  local candidate
  for candidate in ${PYTHON:-python3 python python3.14 python3.13 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Layerloom needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
  return 1
}
