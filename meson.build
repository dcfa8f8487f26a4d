project(
  'kmeans-core',
  'c',
  version: '0.2.0',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
install_subdir('kmeans_core', install_dir: py.get_install_dir(), exclude_directories: '__pycache__')
subdir('src')
