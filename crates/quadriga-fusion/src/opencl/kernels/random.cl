// The first two words of Philox4x32-10 (Salmon, Moraes, Dror and Shaw).
INLINE ulong random_bits(ulong key, ulong counter)
{
    uint c0 = counter, c1 = counter >> 32, c2 = 0, c3 = 0, k0 = key, k1 = key >> 32;
    UNROLLED(turn, 10) {
        const ulong first = (ulong)c0 * 0xD2511F53u, second = (ulong)c2 * 0xCD9E8D57u;
        c0 = (uint)(second >> 32) ^ c1 ^ k0;
        c1 = second;
        c2 = (uint)(first >> 32) ^ c3 ^ k1;
        c3 = first;
        k0 += 0x9E3779B9u;
        k1 += 0xBB67AE85u;
    }
    return upsample(c1, c0);
}
