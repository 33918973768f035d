# Paths start at this file's directory. The password is "secret".
tls_server_config:
  cert_file: server.crt
  key_file: server.key
  client_ca_file: ca.crt
  client_auth_type: RequireAndVerifyClientCert
  client_allowed_sans: [prometheus]
  min_version: TLS13
http_server_config:
  http2: false
  headers:
    Content-Security-Policy: default-src 'none'
    Strict-Transport-Security: max-age=31536000
    X-Content-Type-Options: nosniff
    X-Frame-Options: deny
    X-XSS-Protection: 1; mode=block
basic_auth_users:
  prometheus: $2y$04$7zaaLFbjSyJGJlKgCxxLR.7OEqiUwwff5sEYmpOptyUFFZR15j3Vu
