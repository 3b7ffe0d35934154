// y = x + rate * (the 5-point Laplacian of x), with a work-item for each point of a square grid.
// The grid lies row by row, and what is beyond its edges counts as zero.
kernel void diffuse(double rate, global const double *x, global double *y) {
    const size_t side = get_global_size(0), col = get_global_id(0), row = get_global_id(1);
    const size_t i = row * side + col;
    const double across = (col > 0 ? x[i - 1] : 0) + (col + 1 < side ? x[i + 1] : 0);
    const double down = (row > 0 ? x[i - side] : 0) + (row + 1 < side ? x[i + side] : 0);
    y[i] = x[i] + rate * (across + down - 4 * x[i]);
}
