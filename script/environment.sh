# shellcheck shell=bash
# Sourced by the other scripts: where things are, and the programs that script/bootstrap installed.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
# A build of the source as it stands. The committed dist/ folders change only through script/build.
export STRANDS_BUILT=$tools/built
export PATH=$tools/node/bin:$PATH:$tools/bubblewrap/bin
