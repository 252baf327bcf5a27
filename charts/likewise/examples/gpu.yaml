# Embedding and training on a GPU each. Combine it with other values files.
torchserve:
  gpu: {enabled: true}
  resources:
    requests: {cpu: "4", memory: 4Gi}
    limits: {memory: 8Gi}
ray:
  gpu: {enabled: true}
