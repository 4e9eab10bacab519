import sys
from tools import build, pypi
from tools.paths import DALANG
from tools.process import DevError
try:
    if sys.argv[1] == "build":
        build.build(sys.argv[2:])
    elif sys.argv[1] == "exec":
        pypi.tpchgen()
except DevError as e:
    sys.exit(f"dev: {e}")
