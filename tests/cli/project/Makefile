program: main.o scale.o
	$(CC) $^ -o $@
