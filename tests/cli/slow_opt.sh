# Every naive kernel gives the same results in both languages, with and without the dialect's arguments.
# shellcheck source=tests/naive/compare.sh
source "$HEDDLE_SOURCE/tests/naive/compare.sh"

for opt_flags in '' '-vectorization -merge0=32:4 --merge1=2:-1 -raw'; do
    for language in cl cu; do
        compare_product $language
        compare_barriers $language
        compare_others $language
    done
done
if command -v nvcc >/dev/null; then
    for file in output/*.cu; do
        nvcc -c "$file" -o built.o
    done
fi
