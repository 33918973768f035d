tls_server_config:
  cert_file: server.crt
  key_file: server.key
  client_auth_type: RequireClientCert
  cipher_suites:
    - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
    - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
  prefer_server_cipher_suites: true
  curve_preferences: [CurveP256, X25519]
http_server_config:
  http2: true
  headers:
    X-Frame-Options: never
    X-XSS-Protection: ""
rate_limit:
  interval: 1s
  burst: 100
