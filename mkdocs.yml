site_name: kmeans_core
site_dir: build/site
strict: true
theme: readthedocs
exclude_docs: |
  draw_pictures.py
  write_reference.py
nav:
  - Guide: index.md
  - Input: input.md
  - Segmenting a table: segments.md
  - Examples: examples.md
  - From scikit-learn: from-scikit-learn.md
  - With other libraries: other-libraries.md
  - Guarantees: guarantees.md
  - Large data: large-data.md
  - Threads: threads.md
  - API: api.md
  - Benchmarks: benchmarks.md
  - Design: design.md
  - Proofs: proofs.md
  - Platforms: platforms.md
  - Contributing: contributing.md
