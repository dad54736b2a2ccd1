int main(void)
{
    return EXIT_FAILURE;
}
