from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """Stored and replayed for years, so it only gains optional fields and ignores unknown ones."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        validate_by_name=True,
        frozen=True,
        use_attribute_docstrings=True,
    )
