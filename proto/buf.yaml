version: v2
lint:
  use: [STANDARD]
  except:
    # A call takes and gives the same messages as an embedding program uses, such as Batch and Outcomes.
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
    - SERVICE_SUFFIX
  ignore_only:
    # The commonest gait, cause and layout are 0, and so take no bytes.
    ENUM_ZERO_VALUE_SUFFIX: [waystride/v1/client.proto, waystride/v1/terrain.proto]
breaking:
  use: [FILE]
