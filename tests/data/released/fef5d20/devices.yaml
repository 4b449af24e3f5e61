format: 1
devices:
  pi:
    address: ssh://pi@pi.invalid:2222
    description: On the shelf
    env: {LANG: C}
    launcher: [taskset, -c, "2,3"]
    timeout: 60
    lock_timeout: 120
    link_timeout: 5
    folder: /var/tmp
    ssh_config: /etc/lab/ssh_config
  mesa: {address: local, packages: [mesa-opencl-icd]}
