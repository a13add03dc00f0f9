# Usage: heddle-launch.sh HEDDLE [OPTION...] -- COMPILER ARGUMENT...
# The compiler launcher that heddle_accelerate() gives a CMake target.
heddle=$1
shift
options=()
while [[ $1 != -- ]]; do
    options+=("$1")
    shift
done
HEDDLE_CC=$2 HEDDLE_CXX=$2 exec "$heddle" cc "${options[@]}" "${@:3}"
