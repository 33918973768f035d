# The suite makes the certificates, and puts each file's text in place of its name.
tls_server_config:
  cert: "@server.crt@"
  key: "@server.key@"
  client_ca: "@ca.crt@"
  client_auth_type: VerifyClientCertIfGiven
  max_version: TLS12
