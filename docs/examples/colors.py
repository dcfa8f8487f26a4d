"""Quantise a photo's colours. uint8 pixels are read as they are."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_sample_image

from kmeans_core import KMeans

photo = load_sample_image("flower.jpg")
pixels = photo.reshape(-1, 3)

_, axes = plt.subplots(1, 3, figsize=(9, 2.4), layout="constrained")
axes[0].imshow(photo)
axes[0].set_title("Original")
for ax, k in zip(axes[1:], [32, 4], strict=True):
    model = KMeans(k, random_state=0).fit(pixels)
    palette = model.cluster_centers_.round().astype("uint8")
    ax.imshow(palette[model.labels_].reshape(photo.shape))
    ax.set_title(f"{k} colours")
    print(f"{k} colours: off by {(model.inertia_ / pixels.size) ** 0.5:.1f} of 255 levels")
for ax in axes:
    ax.set_axis_off()
plt.show()
