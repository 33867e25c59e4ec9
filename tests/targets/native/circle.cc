namespace shapes
{
template <typename Number> struct Circle {
    __attribute__((noinline)) static void grow(volatile Number &radius)
    {
        for (int i = 0; i < 200000; i++)
            radius = radius + 1;
    }
};
} // namespace shapes

extern "C" void spin_in_template()
{
    volatile long radius = 0;

    shapes::Circle<long>::grow(radius);
}
