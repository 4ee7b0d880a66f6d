UPDATE store_version SET revision = uuid()
