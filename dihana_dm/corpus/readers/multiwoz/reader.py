"""The MultiWOZ reader."""

from collections.abc import Sequence
from typing import override

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.multiwoz.dialogs import convert_exchanges, find_domains
from dihana_dm.corpus.readers.multiwoz.layouts import is_dialog_file, iter_dialogs
from dihana_dm.corpus.readers.multiwoz.matches import MatchCounter
from dihana_dm.corpus.readers.protocol import CorpusReader, resolve_service
from dihana_dm.corpus.readers.utterances import (
    build_turns,
    filter_answered_dialogs,
    translate_schema_errors,
)


class MultiwozReader(CorpusReader):
    """Reads MultiWOZ as it is published. A service is a domain."""

    supports_services = True

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        return is_dialog_file(file)

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        dialog_files, match_counter = self.select_files(files), MatchCounter(files)
        dialogs: list[Dialog] = []
        standalone_domains: set[str] = set()
        only_domain = service and service.lower()
        for path, dialog_id, exchanges in iter_dialogs(dialog_files, files):
            with translate_schema_errors(f"{path}, dialog {dialog_id}"):
                if only_domain:
                    domains = find_domains(exchanges)
                    standalone_domains.update(domains if len(domains) == 1 else ())
                    if domains != {only_domain}:
                        continue
                turns = build_turns(convert_exchanges(exchanges, qualify_names=not only_domain))
            dialog = Dialog(turns, id=dialog_id, file=path)
            dialogs.append(match_counter.add_context(dialog, only_domain))
        if service:
            resolve_service(service, standalone_domains, dialog_files[0].location)
        return Corpus(filter_answered_dialogs(dialogs))
