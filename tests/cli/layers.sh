# Each folder of src includes only what the table in docs/architecture.md allows it.
for folder in "$HEDDLE_SOURCE"/src/*/; do
    name=$(basename "$folder")
    allowed=$(awk -F '|' -v name="\`src/$name\`" 'index($2, name) { print $4 }' \
        "$HEDDLE_SOURCE/docs/architecture.md")
    [[ $allowed ]] || fail "src/$name is not in the table"
    sed -n 's|^#include "\([a-z]*\)/.*|\1|p' "$folder"*.[ch] | sort -u >included
    while read -r used; do
        [[ " $name support ir " == *" $used "* || $allowed == *"\`$used\`"* || $allowed == " all " ]] ||
            fail "src/$name includes from src/$used"
    done <included
done
