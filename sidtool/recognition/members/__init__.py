"""The members of the recognizer. Each turns speech into a summary, and compares summaries.

The last one searches very large populations alone, so its summaries should be short.
"""

from sidtool.recognition.members.base import Member
from sidtool.settings import Registry

MEMBERS = Registry[Member](
    "member",
    {
        "isv": "sidtool.recognition.members.isv:IsvMember",
        "wide": "sidtool.recognition.members.wide:WideMember",
        "plda": "sidtool.recognition.members.plda:PldaMember",
        "network": "sidtool.recognition.members.network:NetworkMember",
    },
)
