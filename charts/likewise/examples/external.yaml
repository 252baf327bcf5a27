# Every store, and Ray, run elsewhere. Create the Secrets first.
postgresql:
  mode: external
  external:
    urlSecret: {name: likewise-stores, key: database-url}
redis:
  mode: external
  external:
    urlSecret: {name: likewise-stores, key: redis-url}
qdrant:
  mode: external
  external:
    url: https://qdrant.example.com:6333
    apiKeySecret: {name: likewise-stores, key: qdrant-api-key}
    caSecret: {name: likewise-stores, key: qdrant-ca.crt}
blobs:
  mode: external
  external:
    url: s3://example-bucket/likewise
    endpoint: https://s3.example.com
    credentialsSecret: likewise-s3
ray:
  mode: external
  external:
    address: ray://ray.example.com:10001
    tokenSecret: {name: likewise-stores, key: ray-token}
