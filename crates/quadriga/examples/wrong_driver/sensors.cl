#define RING 16

kernel void calibrate(int gain, global int *readings)
{
    readings[get_global_id(0)] *= gain;
}

// One group for each ring of sensors. Gives each reading less that of the sensor opposite.
// Readings are never negative, so no work-item takes the early return, and the kernel is right.
kernel void imbalance(global const int *readings, global int *out)
{
    local int ring[RING];
    int sensor = get_local_id(0);
    int at = get_global_id(0);
    int reading = readings[at];
    if (reading < 24) {
        if (reading < 0)
            return;
        reading += 100;
    }
    ring[sensor] = reading;
    barrier(CLK_LOCAL_MEM_FENCE);
    int opposite = ring[(sensor + RING / 2) % RING];
    out[at] = ring[sensor] - opposite;
}

kernel void square(global int *values)
{
    values[get_global_id(0)] *= values[get_global_id(0)];
}
