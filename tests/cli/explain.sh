# `heddle explain` as text, JSON and a page.

name='a<b>&"c.c'
cat >"$name" <<'END'
// </pre><script>alert(1)</script>
int puts(const char *);
static float a[900], b[900];
void f(int count, char *to, char *from)
{
    for (int i = 0; i < 900; i++)
        a[i] = i;
    for (int i = 0; i < 900; i++)
        b[i] = 2 * a[i];
    for (int i = 0; i < 900; i++)
        puts("");
    while (count--)
        *to++ = *from++;
}
END
printf '// Latin-1: \351\n' >>"$name"

heddle explain "$name" >text
expect_text text "$name:6:5: accelerated"
expect_text text "$name:10:5: not accelerated: line 11 calls 'puts'"
expect_text text "$name:12:5: not accelerated: it only copies bytes"
expect_text text "2 of 4 loop nests accelerated"

heddle explain --json --disable=skip-trivial "$name" >facts
expect_equal "$(jq -c '[.version, [.nests[].accelerated]]' facts)" "[1,[true,true,false,true]]"
expect_equal "$(jq -c '[.regions[0].gpu[] | [.shape, .nests]]' facts)" '[["map",[6,8]]]'
expect_equal "$(jq -c '[.regions[0].nests[] | [.line, .reads, .writes]]' facts)" \
    '[[6,[],["a"]],[8,["a"],["b"]]]'
expect_equal "$(jq -r .file facts)" "$name"
heddle explain --json --devices=2 "$name" >facts
expect_equal "$(jq -c '.regions[0].gpu[0].split | [.verdict, .arrays[0].slices]' facts)" \
    '["is cut by i in 2",[[[0,450]],[[450,900]]]]'
heddle explain --devices=4 "$HEDDLE_SOURCE"/tests/programs/cuda/{colliding_writes,shared_tile_stencil}.cu >text
expect_text text "bucket as written runs on one device: any block may write anywhere in"
expect_text text "smooth as written is cut by blocks"

echo '{"function": "<i>main", "device": "cpu", "seconds": 0.25, "calls": 1, "operations": 9e6, "kernel_bytes": 4e6}' >statistics
expect_equal "$(heddle explain "$name" --html=page.html --stats=statistics)" ""
iconv -f UTF-8 -t UTF-8 page.html >/dev/null
expect_no_text page.html "<script"
expect_no_text page.html "<i>main"
expect_no_text page.html "a<b>"
expect_text page.html "&lt;script&gt;alert(1)"
expect_text page.html "250.000 ms"
expect_text page.html "Roofline"
expect_text page.html "__global__"

echo 'seconds: 3' >>statistics
expect_failure "statistics:2:1: error" heddle explain "$name" --html=other.html --stats=statistics
[[ ! -e other.html ]]
expect_failure "would overwrite the source" heddle explain "$name" --html="$name"
echo 'int main(void) { return }' >invalid.c
expect_failure "invalid.c:1:25: error" heddle explain invalid.c

cat >checksum.c <<'END'
unsigned checksum(int n, const unsigned char *bytes, unsigned low, unsigned high)
{
    for (int i = 0; i < n; i++) {
        low += bytes[i];
        high += low;
    }
    return low ^ high;
}
END
heddle explain checksum.c >text
expect_text text "running total 'low'"
