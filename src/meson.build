cython = find_program('cython')
openmp = dependency('openmp', required: get_option('openmp'))
numpy = dependency('numpy')
libm = meson.get_compiler('c').find_library('m', required: false)

common_flags = [
  '-DKMEANS_CORE_VERSION="@0@"'.format(meson.project_version()),
  # The deciding distance must round alike everywhere, so nothing fuses unless it asks to.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  # Tiles rely on inlining to turn their sizes into constants and their arrays into registers.
  '-DCYTHON_INLINE=inline __attribute__((always_inline))',
  '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
]
avx2_flags = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
by_family = {
  'x86_64': {
    'avx2': avx2_flags,
    'avx512': avx2_flags + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni'],
  },
  'aarch64': host_machine.system() == 'linux' ? {'dotprod': ['-march=armv8.2-a+dotprod']} : {},
}
isa_flags = {'baseline': []}
foreach isa, flags : by_family.get(host_machine.cpu_family(), {})
  if isa in get_option('instruction_sets')
    isa_flags += {isa: flags}
  endif
endforeach

# One module per instruction set: linked together, they could share an inline function.
foreach isa, flags : isa_flags
  name = '_kernels_' + isa
  source = custom_target(
    input: 'kernels.pyx',
    output: name + '.c',
    depfile: name + '.c.dep',
    command: [cython, '-M', '--module-name', 'kmeans_core.' + name, '@INPUT@', '-o', '@OUTPUT@'],
  )
  py.extension_module(
    name,
    source,
    c_args: common_flags + flags,
    dependencies: [openmp, numpy, libm],
    subdir: 'kmeans_core',
    install: true,
  )
endforeach
