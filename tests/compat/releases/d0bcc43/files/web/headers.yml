http_server_config:
  headers:
    X-Frame-Options: sameorigin
