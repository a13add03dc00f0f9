# Each stage at which cc can stop, and each way of linking.
# shellcheck source=/dev/null
source "$HEDDLE_SOURCE/tests/cli/support/scale.sh"

heddle cc -O2 scale.c main.c -o whole 2>messages
expect_equal "$(cat messages)" ""
expect_accelerated ./whole

heddle-cc -c -fPIC -flto -MD -MP scale.c main.c
cp scale.d ours.d
cc -fsyntax-only -MD -MP scale.c
cmp scale.d ours.d
ar rcs libscale.a scale.o
heddle-cc -flto main.o -L. -lscale -o archived
expect_accelerated ./archived

# shellcheck disable=SC2046
cc main.o scale.o $(PKG_CONFIG_PATH=$HEDDLE_BUILD pkg-config --libs heddle) -o foreign
expect_accelerated ./foreign

heddle-cc -shared scale.o -o libscale.so
cc main.c ./libscale.so -o dynamic
expect_accelerated ./dynamic

heddle cc -S -g scale.c
heddle cc scale.s main.o -o assembled
expect_accelerated ./assembled

expect_equal "$(heddle cc -E scale.c)" "$(cc -E scale.c)"
expect_equal "$(heddle cc -MM scale.c --remarks)" "$(cc -MM scale.c)"
expect_equal "$(heddle cc -dumpmachine)" "$(cc -dumpmachine)"

mkdir "ö dir"
cp scale.c "ö dir/scale.txt"
printf '%s\r\n' '-I . -x c "ö dir/scale.txt"' "-x none main.o -o 'from file' -MMD -MF deps -MT goal" >arguments
heddle cc @arguments
expect_accelerated "./from file"
expect_text deps 'goal: ö\ dir/scale.txt scale.h'

heddle cc -x c - -x none main.o -o piped <scale.c
expect_equal "$(./piped)" "7 1"

# A program without regions takes nothing from the runtime.
echo 'int main(void) { return 0; }' >empty.c
heddle cc empty.c -o empty
readelf -d empty >libraries
expect_no_text libraries gomp

heddle-c++ -std=c++98 -Wall -Wextra -pedantic -Werror scale.c main.c -o as_cxx
expect_accelerated ./as_cxx

cat >uses_library.cpp <<'END'
int main() { delete new int; }
END
heddle cc -c uses_library.cpp
heddle cc uses_library.o -o uses_library
./uses_library

mkdir objects
heddle cc -g -gsplit-dwarf -masm=intel -c scale.c -o objects/split.o
[[ -s objects/split.dwo ]]
