# The page in headless Chromium: it draws every part, fits a desktop and a phone, and text stays text.
command -v chromium >/dev/null || skip "Chromium is not installed"

name='a<img src=x>&.c'
{
    echo '// </div><script>document.title = "ran"</script>'
    cat "$HEDDLE_SOURCE/examples/network.c"
} >"$name"
heddle cc -O2 -march=native "$name" -lm -o program
HEDDLE_DEVICE=cpu HEDDLE_STATS=stats.jsonl ./program >/dev/null
heddle explain "$name" --stats=stats.jsonl --html=page.html

cat >>page.html <<'END'
<script>
const all = selector => [...document.querySelectorAll(selector)];
const drawn = label => all(`svg[aria-label="${label}"]`).filter(svg => svg.getBBox().width > 50).length;
const root = document.documentElement;
document.body.textContent = encodeURIComponent(JSON.stringify({
    title: document.title,
    heading: all("h1")[0].textContent,
    firstLine: all("#line-1")[0].textContent,
    foreign: all("script, img, link").length - 1,
    fits: root.scrollWidth <= root.clientWidth,
    verdicts: [all(".note.yes").length, all(".note.no").length],
    brokenLinks: all("a").filter(link => !document.getElementById(link.hash.slice(1))).length,
    graphs: drawn("the flow of data"),
    hasSlices: drawn("the devices' slices") > 3,
    rooflines: drawn("roofline"),
}));
</script>
END

for width in 1280 500; do
    # No name resolves, so the browser reaches nothing but the file.
    chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile \
        --window-size="$width,900" --dump-dom "file://$PWD/page.html" 2>/dev/null |
        sed -n 's|.*<body>\(%7B.*%7D\).*|\1|p' >encoded
    printf '%b' "$(sed 's/%/\\x/g' encoded)" >seen
    expect_equal "$(jq -r '.title, .heading, .firstLine' seen)" "$name - Heddle
$name
1$(head -1 "$name")"
    expect_equal "$(jq -c '[.foreign, .fits, .verdicts, .brokenLinks]' seen)" "[0,true,[4,1],0]"
    expect_equal "$(jq -c '[.graphs, .hasSlices, .rooflines]' seen)" "[3,true,1]"
done
