/* An input for the front end, without headers so that a run is as short as a start-up. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

void *malloc(unsigned long size);
void free(void *memory);
int printf(const char *format, ...);

enum shape {
	LEAF,
	BRANCH
};

struct tree {
	enum shape shape;
	double weight;
	struct tree *children[2];
};

static int height(const struct tree *tree)
{
	switch (tree->shape) {
	case LEAF:
		return 1;
	default:
		return 1 + LARGER(height(tree->children[0]), height(tree->children[1]));
	}
}

int main(void)
{
	struct tree leaf = { .shape = LEAF, .weight = 0.5 }, *root = malloc(sizeof(*root));

	if (!root)
		return 1;
	root->shape = BRANCH;
	for (int side = 0; side < 2; side++)
		root->children[side] = &leaf;
	printf("%d %g\n", height(root), leaf.weight);
	free(root);
	return 0;
}
