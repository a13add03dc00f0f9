// Heddle has all its cooperative groups in one header.
#include "../cooperative_groups.h"
