// Parses and prints tuning files. Blank lines and those that start with # are skipped.
#include "tuning_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char HEADER[] = "heddle-tuning 1";

static bool parse_table(const char *text, TuningTable *table)
{
    char number[11];
    int end = 0;
    sscanf(text, "step=2^%4[-0-9] table%n", number, &end);
    if (end == 0)
        return false;
    table->step = (int)strtol(number, NULL, 10);
    for (int entry = 0; entry < HEDDLE_CORRECTIONS; entry++) {
        text += end;
        end = 0;
        sscanf(text, entry == 0 ? "=%10[-0-9]%n" : ",%10[-0-9]%n", number, &end);
        char *rest = number;
        long parts = end > 0 ? strtol(number, &rest, 10) : 0;
        if (end == 0 || *rest != '\0' || labs(parts) > TUNING_MOST_PARTS)
            return false;
        table->corrections[entry] = (int)parts;
    }
    return text[end] == '\0' && abs(table->step) <= TUNING_WIDEST_STEP;
}

// As the runtime prints them, since sizes are matched by their text.
static bool is_size(const char *text)
{
    for (;; text++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 2 || (digits == 2 && text[0] == '0'))
            return false;
        text += digits;
        if (*text != ',')
            return true;
    }
}

static bool parse_choice(const char *text, TuningEntry *entry)
{
    int end = 0;
    sscanf(text, "size=%95[0-9,] variant=%95s device=%127[^\n]%n", entry->size, entry->variant,
           entry->device, &end);
    return end > 0 && text[end] == '\0' && is_size(entry->size);
}

static const char *parse_entry(const char *line, TuningEntry ***tail, int number)
{
    TuningEntry entry = {.line = number};
    int start = 0;
    char hash[17];
    sscanf(line, "%127s %127s %16[0-9a-f] %n", entry.file, entry.kernel, hash, &start);
    entry.is_table = start > 0 && strncmp(line + start, "step=", strlen("step=")) == 0;
    if (entry.is_table && !parse_table(line + start, &entry.table))
        return "expected 'FILE ARRAY HASH step=2^N table=N,...', with 32 numbers";
    if (!entry.is_table && (start == 0 || !parse_choice(line + start, &entry)))
        return "expected 'FILE KERNEL HASH size=N,... variant=NAME device=NAME'";
    entry.hash = strtoull(hash, NULL, 16);
    **tail = malloc(sizeof entry);
    if (**tail == NULL)
        return "out of memory";
    ***tail = entry;
    *tail = &(**tail)->next;
    return NULL;
}

static const char *parse_header(const char *line)
{
    if (strcmp(line, HEADER) == 0)
        return NULL;
    if (strncmp(line, HEADER, strlen("heddle-tuning ")) == 0)
        return "this tuning file is of another version; tune again";
    return "not a tuning file: it must start with 'heddle-tuning 1'";
}

bool heddle_tuning_parse(const char *text, size_t size, TuningEntry **entries, TuningError *error)
{
    *entries = NULL;
    *error = (TuningError){0};
    TuningEntry **tail = entries;
    bool has_header = false;
    const char *end = text + size;
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (text < end && error->text == NULL) {
        char line[1024];
        size_t length = strcspn(text, "\r\n"), kept = length;
        error->line++;
        if (text + length < end && text[length] == '\0') {
            error->text = "this line holds a NUL byte";
            break;
        }
        while (kept > 0 && isspace((unsigned char)text[kept - 1]))
            kept--;
        snprintf(line, sizeof line, "%.*s", (int)kept, text);
        text += length + (text[length] == '\r');
        text += *text == '\n';
        if (kept == 0 || line[0] == '#')
            continue;
        if (!has_header)
            error->text = parse_header(line);
        else if (kept >= sizeof line)
            error->text = "this line is too long";
        else
            error->text = parse_entry(line, &tail, error->line);
        has_header = true;
    }
    if (error->text != NULL) {
        heddle_tuning_free(*entries);
        *entries = NULL;
    }
    return error->text == NULL;
}

void heddle_tuning_free(TuningEntry *entries)
{
    for (TuningEntry *next; entries != NULL; entries = next) {
        next = entries->next;
        free(entries);
    }
}

static void print_entry(FILE *output, const TuningEntry *entry)
{
    fprintf(output, "%s %s %016" PRIx64, entry->file, entry->kernel, entry->hash);
    if (entry->is_table)
        fprintf(output, " step=2^%d table", entry->table.step);
    else
        fprintf(output, " size=%s variant=%s device=%s", entry->size, entry->variant,
                entry->device);
    for (int index = 0; index < HEDDLE_CORRECTIONS && entry->is_table; index++)
        fprintf(output, "%c%d", index == 0 ? '=' : ',', entry->table.corrections[index]);
    fputc('\n', output);
}

void heddle_tuning_print(FILE *output, const TuningEntry *entries)
{
    fprintf(output, "%s\n", HEADER);
    for (const TuningEntry *entry = entries; entry != NULL; entry = entry->next)
        print_entry(output, entry);
}

void heddle_tuning_name_file(TuningEntry *entry, const char *path)
{
    const char *name = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
    size_t length = 0;
    for (; *name != '\0' && length + 4 < sizeof entry->file; name++) {
        unsigned char byte = *name;
        bool is_plain = byte > ' ' && byte < 127 && byte != '%' && byte != '#';
        length += snprintf(entry->file + length, 4, is_plain ? "%c" : "%%%02X", byte);
    }
}
