self-hosted-runner:
  labels: ["linux.rocm.gpu.*"]
