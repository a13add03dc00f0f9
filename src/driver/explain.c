// `heddle explain`, and the translation of sources that it shares with `heddle emit`.
#include "driver/commands.h"

#include "driver/nvcc.h"
#include "driver/system.h"

#include <stdio.h>
#include <stdlib.h>

static int translate_source(void *item)
{
    Job *job = item;
    if (job->source->language != LANGUAGE_CUDA)
        return job_translate(job);
    int status = nvcc_translate(job);
    return status == 0 && file_exists(job_file(job, JOB_FOREIGN))
               ? nvcc_refuse(job, "so it would go to nvcc")
               : status;
}

static Job *checked_job(const CommandLine *line, const Argument *source)
{
    if (source->language == LANGUAGE_CUDA && line->task == TASK_EXPLAIN &&
        file_exists(source->word))
        return job_new(line, source);
    if (source->language != LANGUAGE_C && source->language != LANGUAGE_CXX)
        fail("%s is not a C or C++ source file", source->word);
    file_require(source->word);
    Job *job = job_new(line, source);
    List *command = job_compiler(job);
    command_add(command, "-fsyntax-only", "-w", source->word, NULL);
    int status = host_run(command, NULL);
    if (status != 0)
        exit(status);
    if (!job_preprocess(job))
        fail("the host compiler cannot preprocess %s", source->word);
    if (job_obstacle(job))
        fail("no loop of %s can be accelerated: %s", source->word, job_obstacle(job));
    return job;
}

List *translate_sources(const CommandLine *line)
{
    if (!list_count(line->inputs))
        fail("no source file was given");
    List *jobs = list_new();
    FOR_EACH (const Argument, source, line->inputs)
        list_add(jobs, checked_job(line, source));
    int status = work_in_parallel(jobs, translate_source);
    if (status != 0)
        exit(status);
    FOR_EACH (const Job, job, jobs)
        job_print_notes(job);
    return jobs;
}

int run_explain(const CommandLine *line)
{
    if (line->html && list_count(line->inputs) > 1)
        fail("--html describes one source file at a time");
    FOR_EACH (const Argument, source, line->inputs)
        if (line->html && files_are_same(source->word, line->html))
            fail("--html=%s would overwrite the source", line->html);
    if (line->statistics && !file_read(line->statistics, NULL))
        fail("cannot read the statistics file %s", line->statistics);
    FOR_EACH (const Job, job, translate_sources(line)) {
        if (!file_exists(job_file(job, JOB_REPORT)))
            return 1;
        if (line->html)
            file_copy(job_file(job, JOB_PAGE), line->html);
        if (!line->html || line->gives_json)
            fputs(file_text(job_file(job, JOB_REPORT)), stdout);
    }
    return 0;
}
