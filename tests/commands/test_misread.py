"""A small model misreads what the user said. The note must still be right, or not be written."""

import pytest
from samples import entries, said
from scripted import Scripted

from hsi.commands.improve import improve
from hsi.evidence.notes import same_subject
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes
WISH, ASIDE, UNDO = "Give all prices in euros.", "What time is it in Lima?", "Wait, never mind, I misread."


def test_a_retraction_that_names_nothing_takes_back_the_last_statement(home):
    build_home(home, {"sessions": [[said("Call me Ines."), said(WISH), said(ASIDE), said(UNDO)]]})
    improve(chat=Scripted({"Ines": "user_pref", "euros": "user_pref", "never mind": "retraction"}))
    assert entries(home, "user") == ["Call me Ines."]


def test_a_retraction_of_a_request_leaves_an_earlier_statement(home):
    build_home(home, {"sessions": [[said(WISH), said(ASIDE), said("Forget Lima.")]]})
    improve(chat=Scripted({"euros": "user_pref", "Forget": "retraction"}))
    assert entries(home, "user") == [WISH]


def test_what_the_user_only_asked_is_not_stored_as_a_fact(home):
    build_home(
        home, {"sessions": [[said("Receipts are always filed under /srv/paper. Is the boiler warranty there?")]]}
    )
    improve(chat=Scripted({"Receipts": "environment_fact"}, text="The boiler warranty is filed under /srv/paper."))
    assert entries(home, "memory") == ["“Receipts are always filed under /srv/paper.”"]


def test_a_wish_may_be_put_as_a_question(home):
    build_home(home, {"sessions": [[said("My eyes are poor. Could you always avoid italic text?")]]})
    improve(chat=Scripted({"eyes": "user_pref"}, text="Always avoid italic text."))
    assert entries(home, "user") == ["Always avoid italic text."]


def test_the_remnant_of_a_question_is_not_quoted(home):
    build_home(home, {"sessions": [[said("How many of the crates that we ordered are still missing? I count 12.")]]})
    improve(chat=Scripted({"crates": "environment_fact"}, text="7 crates are missing."))
    assert entries(home, "memory") == []


def test_a_new_note_does_not_repeat_the_entries_that_the_editor_was_shown(home):
    build_home(home, {"user": ["Is a baker."], "sessions": [[said(WISH)]]})
    improve(chat=Scripted({"euros": "user_pref", "baker": "user_pref"}, text=f"Is a baker. {WISH}"))
    assert entries(home, "user") == ["Is a baker.", WISH]


@pytest.mark.parametrize(
    ("note", "other", "same"),
    [
        ("El servidor de la tienda usa Debian.", "El timbre de la puerta va por wifi.", "El servidor ya usa Arch."),
        ("Der Drucker ist im Flur.", "Der Router ist im Keller.", "Der Drucker steht jetzt oben."),
        ("Le disque est dans le tiroir.", "Le badge est dans la voiture.", "Le disque est au coffre."),
        ("Invoices arrive in /srv/in.", "Parcels arrive in /mnt/dock.", "Invoices go to /mnt/dock."),
        ("Die Noten liegen in ~/chor.", "Die Fotos liegen in /mnt/bild.", "Die Noten sind nach /mnt/bild gezogen."),
        ("Las actas están en ~/club.", "Los recibos están en /srv/caja.", "Las actas pasan a /srv/caja."),
    ],
)
def test_articles_prepositions_or_a_verb_alone_are_no_common_subject(note, other, same):
    assert (same_subject(other, note), same_subject(same, note)) == (False, True)


def test_a_note_about_where_something_is_keeps_the_place(home):
    build_home(home, {"sessions": [[said("The label printer is zebra.shop.lan, port 9100.")]]})
    improve(chat=Scripted({"printer": "environment_fact"}, text="The label printer is on port 9100."))
    assert entries(home, "memory") == ["“The label printer is zebra.shop.lan, port 9100.”"]


def test_compounds_that_only_begin_alike_are_different_subjects():
    note = "Kundenrechnungen liegen in ~/kunden."
    assert not same_subject("Die Kundenverträge liegen unter /srv/akten.", note)
    assert same_subject("Jede Kundenrechnung kommt jetzt nach /srv/akten.", note)
