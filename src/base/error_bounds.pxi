# The constants of the error bounds. Each heading names the section of docs/proofs.md that
# derives them. Making one smaller can give wrong labels; making it larger costs only time.

cdef float UNIT_ROUNDOFF = 2.0 ** -24

# Rescaling
# Rescaled distances are trusted from the first, and their squares up to the second.
cdef float SMALLEST_NORM = 2.0 ** -40
cdef float LARGEST_SQUARE = 2.0 ** 96

# Leaves by expansion. The margins are in units of (d + EXPANSION_ROUNDINGS) roundoffs.
cdef float EXPANSION_ROUNDINGS = 6
cdef float EXPANSION_MARGIN = 9
cdef float EXPANSION_MARGIN_PER_SQUARE = 13
# What each step of the centre's number, in a value's lowest bits, adds to the margin.
cdef float NUMBER_MARGIN = 2.0 ** -21

# Leaves by differences, in roundoffs
cdef float DIFFERENCE_ROUNDINGS = 12  # beside one for each column
cdef float DIFFERENCE_ROUNDINGS_PER_NORM = 3

# Boxes
cdef float BOX_MARGIN = 2.0 ** -12
cdef float BOX_MARGIN_PER_SQUARE = 2.0 ** -30
cdef float BOX_WIDENING = 8 * UNIT_ROUNDOFF

# The int16 tile
cdef float INT16_STEP_MARGIN = 1.03
cdef float INT16_PLACING_ERROR = 8 * UNIT_ROUNDOFF
cdef float INT16_COMBINING_ERROR = 32 * UNIT_ROUNDOFF
# Expanding |x - c|**2 in float32 errs by at most this times |x|**2, beside a relative part.
cdef float CANCELLATION = 2.0 ** -19
cdef float LARGEST_ROW_SQUARE = 2.0 ** 90
cdef float LARGEST_CENTER_SQUARE = 2.0 ** 100

# The gap between two values
cdef float LONGEST_CENTER_MARGIN = 1.01

# The int8 tile. The first three leave room for rounding, and the last is 2 with such room.
cdef float LARGEST_PAIR_NORM = 89
cdef float LARGEST_RUN_NORM = 178
cdef float LARGEST_INT8_FACTOR = 0.24
cdef float INT8_RESIDUAL_FACTOR = 2.1

# Bounds between passes. These cover the rounding of a moved bound, and the bits of its epoch.
cdef float SHRINK = 1 - 2.0 ** -19
cdef float GROW = 1 + 2.0 ** -22
cdef float TINY_BOUND_SQUARE = 2.0 ** -120

# The float tiles. The errors are those allowed in a squared distance; its root has half as much.
cdef double SINGLE_ERROR = 0.9e-4
cdef double DOUBLE_ERROR = 0.9e-10
cdef double FLOAT_TILE_ROUNDINGS = 8  # beside those of the sums
cdef double OBSERVED_ROUNDINGS = 3  # times as many, with missing cells
cdef double NORM_ROUNDINGS = 12  # of a float64 squared norm, beside one for each 8 columns
cdef float SHORTLIST_MARGIN = 3 * SINGLE_ERROR
cdef double SHORTLIST_ERRORS = 2.5  # two entries' errors, and room for rounding
cdef double LARGEST_ROUGH_ERROR = 0.01
cdef float SHORTLIST_FLOOR = 1e-29

# Seeding
cdef double GAIN_ROUNDING = 1e-3  # of float32 sums over the rows of one task
cdef double POTENTIAL_ROUNDING = 1e-12
cdef double POTENTIAL_ROUNDING_PER_STRETCH = 2.0 ** -52
cdef double SPARSE_TRIAL_ROUNDINGS = 16  # beside one for each value of the longest row
cdef double WEIGHT_RANGE = 1e12  # weights that differ by more do not fit the float32 sums

# The sparse deciding distance. Under this share of the centre's squared norm it may lose digits.
cdef double SPARSE_CANCELLATION = 2.0 ** -60
