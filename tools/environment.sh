# shellcheck shell=bash
# Creates the conda-forge environment of environment.yml and enters it. Sourced by ./dev.
# This part is shell because it runs before the environment's Python exists.

# environment_is_current ROOT: was .dev/env completed from today's environment.yml?
environment_is_current() {
  local stamp=$1/.dev/env/environment.yml
  [[ -f $stamp && $(<"$stamp") == "$(<"$1/environment.yml")" ]]
}

# install_packages ROOT PREFIX PACKAGE...: fills PREFIX with the first installer that this machine has.
install_packages() {
  local root=$1 prefix=$2 specs=("${@:3}") installer
  for installer in micromamba mamba conda; do
    if command -v "$installer" >/dev/null; then
      "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}"
      return
    fi
  done
  if ! python3 -m venv --clear "$root/.dev/rattler"; then
    echo "dev: install micromamba, mamba or conda, or Python 3 with its venv module" >&2
    return 1
  fi
  "$root/.dev/rattler/bin/python" -m pip install --quiet py-rattler==0.30.0
  "$root/.dev/rattler/bin/python" -I "$root/tools/rattler_install.py" "$prefix" "${specs[@]}"
}

# create_environment ROOT: the stamp is written last, so an interrupted run starts again.
create_environment() (
  local root=$1
  mkdir -p "$root/.dev"
  exec 9>"$root/.dev/env.lock"
  flock 9
  if environment_is_current "$root"; then
    return
  fi
  echo "dev: installing the environment in .dev/env"
  rm -rf "$root/.dev/env"
  mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^  - //p' "$root/environment.yml")
  install_packages "$root" "$root/.dev/env" "${packages[@]}"
  cp "$root/environment.yml" "$root/.dev/env/environment.yml"
)

# enter_environment ROOT. Conda's activation scripts are left out: they are slow and set compiler flags.
enter_environment() {
  local root=$1
  if ! environment_is_current "$root"; then
    create_environment "$root" >&2 </dev/null
  fi
  export PATH=$root/build/release/bin:$root/.dev/env/bin:$root/.dev/tpchgen/bin:$PATH
  export PYTHONPATH=$root:$root/build/release/python:$root/python${PYTHONPATH:+:$PYTHONPATH}
  export PYTHONNOUSERSITE=1
  # The pinned Go, whatever the caller has, and no download of another.
  export GOTOOLCHAIN=local CGO_ENABLED=0
  unset GOROOT
}
