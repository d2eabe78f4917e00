#!/usr/bin/env bash
# Unpacks Debian's Python for 64-bit Arm into a folder, and writes usr/bin/python-under-qemu there, which runs it.
# It needs no root and installs nothing on this machine. Usage: tools/arm_python.sh FOLDER
set -euo pipefail

for program in apt-get qemu-aarch64-static aarch64-linux-gnu-gcc; do
  if ! command -v $program >/dev/null; then
    echo "$program is missing. This needs Debian with qemu-user-static, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross." >&2
    exit 1
  fi
done

mkdir -p "$1"
folder=$(realpath "$1")
state=$(mktemp -d)
trap 'rm -r "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6 >/dev/null
for package in "$state"/archives/*.deb; do
  dpkg --extract "$package" "$folder"
done
rm -f "$folder"/usr/lib/python3*/EXTERNALLY-MANAGED # so that pip may install into the folder

# With -0, Python takes this script for its own executable, so that the Pythons that it starts run under qemu too.
python=$folder/usr/bin/python-under-qemu
cat >"$python" <<END
#!/bin/sh
exec qemu-aarch64-static -L "$folder" -0 "$python" "$folder/usr/bin/python3" "\$@"
END
chmod +x "$python"
