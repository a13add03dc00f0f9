// Calls a region from many threads, from the program's own parallel region and after a fork. The
// threads own interleaved elements of one array, so none may store the others.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 30011,
    ROUNDS = 20,
    THREADS = 4,
};

static int owners[COUNT], shared[COUNT], own[THREADS][COUNT];

static void bump(int n, const int *owner, int self, int *a)
{
    for (int i = 0; i < n; i++)
        if (owner[i] == self)
            a[i] += i % 7 + 1;
}

static void *work(void *argument)
{
    int self = (int)(long)argument;
    for (int round = 0; round < ROUNDS; round++) {
        bump(COUNT, owners, self, shared);
        sched_yield();
        bump(COUNT, owners, round % THREADS, own[self]);
    }
    return NULL;
}

static void print_sums(const char *title)
{
    unsigned long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum = sum * 31 + shared[i] + 3 * own[i % THREADS][i];
    printf("%s %lu\n", title, sum);
    fflush(stdout);
}

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        owners[i] = i % THREADS;
    pthread_t threads[THREADS];
    for (long t = 0; t < THREADS; t++)
        pthread_create(&threads[t], NULL, work, (void *)t);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    print_sums("threads");
#pragma omp parallel sections
    {
#pragma omp section
        work((void *)0);
#pragma omp section
        work((void *)1);
    }
    print_sums("sections");
    if (fork() == 0) {
        work((void *)2);
        print_sums("child");
        exit(0);
    }
    int status = 0;
    wait(&status);
    work((void *)3);
    print_sums("parent");
    return status != 0;
}
