# File names, line numbers and the include path stay as cc has them.
# shellcheck source=/dev/null
source "$HEDDLE_SOURCE/tests/cli/support/scale.sh"

mkdir -p src/inner include
echo 'static const char *header(void) { return __FILE__; }' >src/inner/near.h
echo '#define WHICH "beside"' >src/config.h
echo '#define WHICH "searched"' >include/config.h
echo '#include "config.h"' >include/../far.h
mkdir library
mv far.h library
cat >src/places.c <<'END'
#include <stdio.h>
#include "inner/near.h"
#include "far.h"
#if !__has_include("config.h")
#error
#endif
int main(void)
{
    static int a[64];
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int i = 0; i < 64; i++)
        a[i] = i + __LINE__;
    printf("%s %s %s %d %d %s\n", __FILE__, __BASE_FILE__, header(), __LINE__, a[9], WHICH);
}
END
for flags in "-g" "-ffile-prefix-map=src=elsewhere"; do
    cc -fopenmp -Ilibrary -Iinclude "$flags" src/places.c -o theirs
    heddle cc -fopenmp -Ilibrary -Iinclude "$flags" src/places.c -o ours
    expect_accelerated ./ours "$(./theirs)"
done

(cd src && heddle cc -g -c -I../library -I../include places.c -o first.o)
readelf --debug-dump=decodedline,info src/first.o >lines
expect_no_text lines heddle-
grep -Eq '^places\.c +14 ' lines
(cd src && heddle cc -g -c -I../library -I../include places.c -o ../first.o)
cmp first.o src/first.o

# libclang would take the first branch here.
cat >chooses.c <<'END'
#include <stdio.h>
#ifdef __clang__
#define STEP 1
#else
#define STEP 2
#endif
static int a[64];
static void fill(void) { for (int i = 0; i < 64; i++) a[i] = STEP * i; }
static void add(void) { for (int i = 0; i < 64; i++) a[i] += (char)200; }
int main(void) { fill(); add(); printf("%d\n", a[10]); }
END
heddle cc -funsigned-char --remarks chooses.c -o chooses 2>remarks
expect_text remarks "depends on which compiler reads it"
expect_accelerated ./chooses 220

# The same file twice in one program.
heddle cc -Dscale=other -c scale.c -o other.o
heddle cc scale.c other.o main.c -o twice
expect_accelerated ./twice

# A name like those that the preprocessor gives its own text.
cp scale.c '<scale>.c'
heddle cc '<scale>.c' main.c -o angled
expect_accelerated ./angled
