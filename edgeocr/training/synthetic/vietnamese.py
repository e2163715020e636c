"""Vietnamese text: everyday words, and syllables built by the rules of its spelling."""

import unicodedata
from random import Random

from edgeocr.text.charset import NAMED_CHARSETS
from edgeocr.training.synthetic.phrases import Phrasebook, words_of

_ACUTE, _DOT_BELOW = "\u0301", "\u0323"
_TONES = ("", "\u0300", _ACUTE, "\u0309", "\u0303", _DOT_BELOW)
_ONSETS = ["", *words_of("b c ch d đ g gi h kh l m n ng nh ph qu r s t th tr v x")]
_BEFORE_FRONT_VOWELS = {"c": "k", "g": "gh", "ng": "ngh"}
# The star follows the vowel that carries the tone.
_RHYMES = words_of("""
    a* a*c a*ch a*i a*m a*n a*ng a*nh a*o a*p a*t a*u a*y ă*c ă*m ă*n ă*ng ă*p ă*t â*c â*m â*n â*ng
    â*p â*t â*u â*y e* e*m e*n e*o e*p e*t ê* ê*ch ê*m ê*n ê*nh ê*p ê*t ê*u i* i*a i*ch i*m i*n i*nh
    i*t i*u iê*c iê*m iê*n iê*ng iê*p iê*t iê*u o* o*c o*i o*m o*n o*ng o*t o*a oa*i oa*n oa*ng oa*t
    oă*c o*e ô* ô*c ô*i ô*m ô*n ô*ng ô*p ô*t ơ* ơ*i ơ*m ơ*n ơ*p ơ*t u* u*a u*c u*i u*m u*n u*ng u*t
    uâ*n uâ*t uê* uô*c uô*i uô*n uô*ng u*y uyê*n uyê*t uy*nh ư* ư* ư*a ư*c ư*i ư*ng ư*t ư*u ươ*c
    ươ*i ươ*n ươ*ng ươ*t ươ*u y* y* y*
""")
_COMMON = words_of("""
    và của là có không được trong cho với các những một này người đã để khi từ tại theo về đến sẽ
    năm ngày tháng nhà nước việc làm học mới ở cũng như nhiều rất hơn Việt Nam Hà Nội Nguyễn Trần
    Lê Phạm Huỳnh Võ Thị Văn cà phê sữa đá trà bánh mì phở bò gà cơm bún chả mỹ kỹ lý ký tỷ
""")
_FIELDS = [
    field.replace("_", " ")
    for field in words_of("""
        tổng_cộng thành_tiền đơn_giá số_lượng hóa_đơn tiền_mặt tiền_thừa giảm_giá thuế mã_số_thuế
        khách_hàng thu_ngân nhân_viên ngày giờ bàn địa_chỉ điện_thoại họ_tên ngày_sinh quê_quán
        công_ty cửa_hàng thanh_toán chuyển_khoản tài_khoản ghi_chú chữ_ký cảm_ơn quý_khách số
    """)
]


def _syllable(rng: Random) -> str:
    onset, rhyme = rng.choice(_ONSETS), rng.choice(_RHYMES)
    if rhyme[0] in "eêiy":
        onset = _BEFORE_FRONT_VOWELS.get(onset, onset)
    if (onset, rhyme[0]) in {("gi", "i"), ("qu", "u"), ("qu", "o")}:
        onset = "h"
    stopped = rhyme.endswith(("c", "ch", "p", "t"))
    tone = rng.choice((_ACUTE, _DOT_BELOW) if stopped else _TONES)
    return unicodedata.normalize("NFC", onset + rhyme.replace("*", tone))


class Vietnamese(Phrasebook):
    alphabet = "".join(NAMED_CHARSETS["vietnamese"]).strip()
    fields = _FIELDS
    months = tuple(f"tháng {month}" for month in range(1, 13))
    streets = ("Đường", "Phố", "Ngõ", "Hẻm", "Phường", "Quận", "Xã", "Huyện", "TP.")
    currencies = ("{}đ", "{} đ", "{} VND", "{} VNĐ", "{} đồng")
    word_source = "built-in words and generated syllables"

    def word(self, rng: Random) -> str:
        kind = rng.random()
        if kind < 0.3:
            return rng.choice(_COMMON if kind < 0.2 else _FIELDS)
        return _syllable(rng)

    def amount(self, rng: Random) -> str:
        value = rng.randrange(1, 10 ** rng.randint(2, 4)) * rng.choice((100, 500, 1000))
        return f"{value:,}".replace(",", rng.choice("..,"))
