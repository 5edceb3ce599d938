"""How a client proves itself to Kafka, and Kafka to it."""

import ssl
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, FilePath, SecretStr, field_serializer, model_validator

from ethostream.streams.core.errors import BrokerError


class Security(BaseModel):
    """The TLS and SASL settings of a connection to Kafka."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    tls: bool | None = None
    """By default it is on as soon as a certificate or a user is named, so no password travels in the clear."""
    ca_file: FilePath | None = None
    """By default the system's authorities are trusted."""
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    username: str | None = None
    password: SecretStr | None = None
    mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = "SCRAM-SHA-512"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("a username and a password go together")
        if self.key_file and not self.cert_file:
            raise ValueError("a key file needs its certificate file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("certificates need TLS")
        return self

    @field_serializer("password", when_used="json")
    def _revealed(self, password: SecretStr | None) -> str | None:
        # As JSON it goes to a worker, through a pipe.
        return password.get_secret_value() if password else None

    @property
    def uses_tls(self) -> bool:
        return any((self.ca_file, self.cert_file, self.username)) if self.tls is None else self.tls

    def suspects(self) -> str:
        """What to check when no connection can be made."""
        trust = f"has a certificate for that name from {self.ca_file or 'an authority that the system trusts'}"
        login = f"takes the password of {self.username} by {self.mechanism}" if self.username else "wants no password"
        return f"check that it runs, {trust if self.uses_tls else 'wants no TLS'}, and {login}"

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except ssl.SSLError as error:
            raise BrokerError(f"the certificates and key for Kafka must be PEM, with no passphrase: {error}") from error
        return context

    def client_settings(self) -> dict[str, object]:
        """These settings as kafka-python's options."""
        context = self.tls_context()
        transport = "SSL" if context else "PLAINTEXT"
        if not self.password:
            return {"security_protocol": transport, "ssl_context": context}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": context,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password.get_secret_value(),
        }
