extern int greetings;

int main() { return greetings == 1 ? 0 : 1; }
