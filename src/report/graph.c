// Needs a region's nests or kernels, in order, with the arrays that each reads and writes; gives a
// picture of how data flows through them. Each stands one column past the last that it depends on.
#include "report/page.h"

enum {
    NODE_WIDTH = 118,
    NODE_HEIGHT = 38,
    COLUMN_WIDTH = 150,
    ROW_HEIGHT = 46,
    LONGEST_LABEL = 18,
};

typedef struct {
    const char *style, *title, *detail;
    List *sources; // Node
    int column, row;
} Node;

typedef struct {
    List *nodes;
    GHashTable *writers; // The Node that last gave each array its values, by name
    int *heights;        // Of each column
    int columns, rows;
} Graph;

static Node *add_node(Graph *graph, Node node)
{
    FOR_EACH (const Node, source, node.sources)
        node.column = MAX(node.column, source->column + 1);
    node.row = graph->heights[node.column]++;
    graph->columns = MAX(graph->columns, node.column + 1);
    graph->rows = MAX(graph->rows, node.row + 1);
    list_add(graph->nodes, arena_copy(&node, sizeof node));
    return list_last(graph->nodes);
}

static void add_step(Graph *graph, const json_t *step, const char *style, const char *title)
{
    Node node = {style, title, arena_printf("\u2192 %s", fact_joined(step, "writes", ", ")),
                 list_new(), .column = 1};
    FOR_EACH (const json_t, read, fact_list(step, "reads")) {
        const char *name = json_string_value(read);
        if (!g_hash_table_contains(graph->writers, name))
            g_hash_table_insert(graph->writers, (void *)name,
                                add_node(graph, (Node){"array", name, .detail = NULL}));
        list_add_once(node.sources, g_hash_table_lookup(graph->writers, name));
    }
    FOR_EACH (const json_t, written, fact_list(step, "writes"))
        if (g_hash_table_contains(graph->writers, json_string_value(written)))
            list_add_once(node.sources,
                          g_hash_table_lookup(graph->writers, json_string_value(written)));
    Node *added = add_node(graph, node);
    FOR_EACH (const json_t, written, fact_list(step, "writes"))
        g_hash_table_insert(graph->writers, (void *)json_string_value(written), added);
}

static int left_of(const Node *node)
{
    return 1 + node->column * COLUMN_WIDTH;
}

static int middle_of(const Graph *graph, const Node *node)
{
    return (graph->rows - graph->heights[node->column] + 2 * node->row + 1) * ROW_HEIGHT / 2;
}

static const char *shortened(const char *text)
{
    if (g_utf8_strlen(text, -1) <= LONGEST_LABEL)
        return text;
    return arena_printf("%.*s\u2026",
                        (int)(g_utf8_offset_to_pointer(text, LONGEST_LABEL - 1) - text), text);
}

static void draw_node(GString *page, const Graph *graph, const Node *node)
{
    int left = left_of(node), middle = middle_of(graph, node), centre = left + NODE_WIDTH / 2;
    int height = node->detail ? NODE_HEIGHT : NODE_HEIGHT * 2 / 3;
    page_add(
        page,
        "<g><title>%s %s</title><rect class='%s' x='%d' y='%d' width='%d' height='%d' rx='%d'/>",
        node->title, node->detail ? node->detail : "", node->style, left, middle - height / 2,
        NODE_WIDTH, height, node->detail ? 6 : height / 2);
    svg_label(page, centre, middle + (node->detail ? -3 : 4), "middle", "", shortened(node->title));
    if (node->detail)
        svg_label(page, centre, middle + 12, "middle", "quiet", shortened(node->detail));
    g_string_append(page, "</g>");
}

// An edge that skips columns bows, so that it shows behind their nodes.
static void draw_edge(GString *page, const Graph *graph, const Node *from, const Node *to)
{
    int start = left_of(from) + NODE_WIDTH, end = left_of(to),
        reach = (COLUMN_WIDTH - NODE_WIDTH) * 2 / 3;
    int start_y = middle_of(graph, from), end_y = middle_of(graph, to);
    int bow = to->column > from->column + 1 && start_y == end_y ? NODE_HEIGHT * 3 / 4 : 0;
    page_add(page, "<path class='edge' d='M%d %d C%d %d %d %d %d %d'/>", start, start_y,
             start + reach, start_y + bow, end - reach, end_y + bow, end, end_y);
}

void chart_flow(GString *page, const List *steps, bool are_kernels)
{
    Graph graph = {list_new(), table_new_by_name(), ARENA_ARRAY(int, list_count(steps) + 2), 0, 0};
    for (int index = 0; index < list_count(steps); index++) {
        const json_t *step = list_at(steps, index);
        if (are_kernels)
            add_step(&graph, step, "kernel",
                     arena_printf("%d: %s", index + 1, fact_text(step, "shape")));
        else
            add_step(&graph, step, "nest", arena_printf("line %.0f", fact_number(step, "line")));
    }
    svg_open(page, graph.columns * COLUMN_WIDTH - (COLUMN_WIDTH - NODE_WIDTH) + 2,
             graph.rows * ROW_HEIGHT + 2, "", "the flow of data");
    FOR_EACH (const Node, node, graph.nodes)
        FOR_EACH (const Node, source, node->sources)
            draw_edge(page, &graph, source, node);
    FOR_EACH (const Node, node, graph.nodes)
        draw_node(page, &graph, node);
    g_string_append(page, "</svg>");
}
