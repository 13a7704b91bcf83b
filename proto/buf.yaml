version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # Standard methods return the resource itself (AIP-131 to AIP-135).
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  ignore:
    - grpc
