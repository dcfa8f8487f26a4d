"""Lloyd's algorithm on six points, a step at a time."""

import matplotlib.pyplot as plt

from kmeans_core import lloyd_steps, plot

points = [[1, 1], [3, 1], [2, 4], [6, 5], [8, 5], [7, 8]]
start = [[1, 1], [2, 4]]
for step in lloyd_steps(points, start):
    print(f"{step.kind}: labels {step.labels}, cost {step.inertia:g}")

plot.steps(points, start)
plt.show()
