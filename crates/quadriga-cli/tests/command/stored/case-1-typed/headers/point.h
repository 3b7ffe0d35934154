typedef struct { int id; float2 at; } Point;
