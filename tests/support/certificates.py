"""Self-signed certificates, each its own authority."""

import ipaddress
import secrets
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(folder):
    """The paths of a new certificate for 127.0.0.1, and of its key."""
    key, now, label = (
        ec.generate_private_key(ec.SECP256R1()),
        datetime.now(UTC),
        secrets.token_hex(4),
    )
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, label)])
    hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(True, None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    public, private = folder / f"{label}.crt", folder / f"{label}.key"
    public.write_bytes(signed.public_bytes(pem))
    private.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return str(public), str(private)
